# The inputs of brake.sh.
speed: float 0 .. 60       # metres a second
load:  int 0 .. 2000       # kilograms
road:  choice dry, wet, icy

require if road == "icy" then speed <= 30
