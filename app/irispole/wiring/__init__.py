"""The only place that chooses parts: which platform, profile, source and sinks a daemon gets."""
