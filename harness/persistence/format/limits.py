"""How much the reader will take on. A few kilobytes of zstd can unfold into terabytes."""

MIB = 2**20
MAX_LOG_BYTES = 1024 * MIB  # on disk, and again after decompression
MAX_LINE_BYTES = 64 * MIB
MAX_EVENTS = 10_000_000
