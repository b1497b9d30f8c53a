"""A process that speaks JSON-RPC, one message a line."""

from ..process import Json, Process
from ..samples import require
from ..scratch import unique


class JsonRpc(Process):
    def request(self, method: str, **params: object) -> str:
        request_id = unique()
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def call(self, method: str, **params: object) -> Json:
        reply = self.lines.next_with(self.request(method, **params).encode())
        require("result" in reply, f"{method} failed: {reply}")
        return dict(reply["result"])
