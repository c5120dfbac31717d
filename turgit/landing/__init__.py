"""From a claim to the trunk: starting on the right code, seeing collisions coming, and landing what passes."""
