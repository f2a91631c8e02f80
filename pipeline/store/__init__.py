"""What is kept on disk, and the atomic steps by which it enters. Code here reads and writes, and forecasts nothing."""
