"""The devices with which an operator drives the arm. All are hold-to-run."""
