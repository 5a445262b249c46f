"""Where the public sets come from, and how their files become the benchmarks' rows."""
