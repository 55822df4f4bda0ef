//! The end of each command's help and manual page. `combine` has its own.

pub const ANY: &str = "\
Exit status:
  0      The job was done
  other  See the command's own help";

pub const PLAIN: &str = "\
Exit status:
  0  The job was done
  2  The input or the command line cannot be used, or the output cannot be written";

#[cfg(feature = "gen")]
pub const GEN: &str = "\
Exit status:
  0  The suites were written, findings or not
  1  --fail-under or --fail-on-findings failed, or a recorded result has changed
  2  The input or the command line cannot be used";

#[cfg(feature = "gen")]
pub const DIFF: &str = "\
Exit status:
  0  No difference was found
  1  A function differs or was removed
  2  The input or the command line cannot be used";

#[cfg(feature = "gen")]
pub const MERGE: &str = "\
Exit status:
  0  The shards were joined
  1  --fail-under or --fail-on-findings failed, or a recorded result has changed
  2  A shard is missing, unfinished or of another run, or the input cannot be used";

#[cfg(feature = "walk")]
pub const WALK: &str = "\
Exit status:
  0  The job was done, even if the tour has gaps
  1  --fail-under failed, a stop condition cannot be met, or check found an issue
  2  The input or the command line cannot be used";

#[cfg(feature = "sample")]
pub const SAMPLE: &str = "\
Exit status:
  0    The job was done
  1    With --check, a test failed
  2    The input or the command line cannot be used
  130  The run was interrupted";
