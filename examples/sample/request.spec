# Every type of parameter.
id:      u64
retries: int 0 .. 10
timeout: float 1e-3 .. 100 log
cached:  bool
level:   choice low, high, "very high"
user:    string 1 .. 12 of "a-z0-9_"
weights: list 0 .. 4 of float -1 .. 1

require retries * timeout < 60
require sorted(weights)
