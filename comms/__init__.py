"""The link between a robot and its consoles. The only package that imports zmq."""
