"""The console without Qt: sources, the pipeline, history, playback and the operator's requests."""
