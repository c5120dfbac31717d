"""What the hooks of a harness do. `turgit.harnesses` knows how each harness words its payloads and answers."""
