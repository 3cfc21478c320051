"""Reproduces two papers on numerical questions about financial reports."""

import os

# TRL, the Hub client, `datasets` and DVC report usage unless told otherwise before they load.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
