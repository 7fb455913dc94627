"""Policy bundles, and what a policy sees and says."""

import os

# onnxruntime reports usage over the network unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
