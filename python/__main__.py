"""Started by warpsmith as `python3 FOLDER`, with its connection as descriptor 3."""

from warpsmith_torch.server import serve

serve(3)
