"""`make bench`: each fast path beside a fair baseline, in one run."""
