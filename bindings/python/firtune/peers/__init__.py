"""`python -m firtune.peers`: times firtune beside other implementations. See docs/kernels/peers.md."""
