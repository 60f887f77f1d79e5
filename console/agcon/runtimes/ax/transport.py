"""gRPC calls, with messages as dictionaries. Slow to import: `loading` brings it in."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
    struct_pb2,
    timestamp_pb2,
)
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError

from agcon.runtimes.ax.failures import UNREACHABLE, CallError
from agcon.runtimes.ax.proto import DESCRIPTORS
from agcon.runtimes.ax.settings import AxSettings
from agcon.runtimes.transport.http import Server

CONNECT_SECONDS = 10
CALL_SECONDS = 20
LARGEST_FRAME = 64 * 2**20

_OPTIONS = (
    ("grpc.enable_retries", 0),
    ("grpc.service_config_disable_resolution", 1),
    # The proxy variables would be the host's, not the caller's.
    ("grpc.enable_http_proxy", 0),
    # A shared connection would still be backing off when the operator tries again.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", LARGEST_FRAME),
    # Go's servers hang up on a client that pings more often than every five minutes.
    ("grpc.keepalive_time_ms", 6 * 60_000),
    ("grpc.http2.max_pings_without_data", 0),
)


def _descriptors() -> descriptor_pool.DescriptorPool:
    """A pool of our own, since a plug-in may have put AX's own definitions in the default one."""
    pool = descriptor_pool.DescriptorPool()
    for known in (struct_pb2, timestamp_pb2):
        pool.AddSerializedFile(known.DESCRIPTOR.serialized_pb)
    for file in descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTORS.read_bytes()).file:
        pool.Add(file)
    return pool


_POOL = _descriptors()


def start() -> None:
    """gRPC reads its variables as its first channel is made. This one never connects."""
    grpc.insecure_channel("dns:///localhost", _OPTIONS).close()


class Connection:
    """Methods are named as in the `.proto` files. Each call raises `CallError` unless it is OK."""

    def __init__(self, settings: AxSettings, server: Server, authority: bytes | None) -> None:
        self.settings, self._safe = settings, server.safe
        self._metadata = tuple((name.lower(), value) for name, value in server.headers.items())
        if settings.is_encrypted:
            trust = grpc.ssl_channel_credentials(authority)
            self._channel = grpc.aio.secure_channel(settings.target, trust, _OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(settings.target, _OPTIONS)

    async def reach(self) -> None:
        """A failed connection and a cut call have one status, so a harmless call goes first."""
        check: Any = self._channel.unary_unary("/grpc.health.v1.Health/Check")
        try:
            await check(b"", timeout=CONNECT_SECONDS, metadata=self._metadata)
        except grpc.aio.AioRpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                why = (error.details() or "").rpartition("last error: ")[2]
                raise CallError(self.settings, UNREACHABLE, why) from None

    async def call(self, method: str, request: dict[str, Any]) -> bytes:
        path, data = _prepared(method, request)
        send: Any = self._channel.unary_unary(path)
        try:
            return bytes(await send(data, timeout=CALL_SECONDS, metadata=self._metadata))
        except grpc.aio.AioRpcError as error:
            raise self._failure(error) from None

    @contextlib.asynccontextmanager
    async def stream(
        self, method: str, request: dict[str, Any]
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Frames are not decoded here, so that a bad one costs only itself."""
        path, data = _prepared(method, request)
        send: Any = self._channel.unary_stream(path)
        call = send(data, metadata=self._metadata)
        try:
            yield aiter(call)
        except grpc.aio.AioRpcError as error:
            raise self._failure(error) from None
        finally:
            call.cancel()

    async def close(self) -> None:
        await self._channel.close(None)

    @staticmethod
    def decode(kind: str, data: bytes) -> dict[str, Any]:
        """Raises `ValueError` unless it is a message of that kind."""
        try:
            message = _class_of(_POOL.FindMessageTypeByName(kind)).FromString(data)
            return json_format.MessageToDict(message, preserving_proto_field_name=True)
        except (DecodeError, json_format.Error, RecursionError) as error:
            raise ValueError(str(error)) from None

    def _failure(self, error: grpc.aio.AioRpcError) -> CallError:
        return CallError(self.settings, error.code().name, self._safe(error.details() or ""))


def _class_of(descriptor: Descriptor) -> Any:
    return message_factory.GetMessageClass(descriptor)


def _prepared(name: str, request: dict[str, Any]) -> tuple[str, bytes]:
    method = _POOL.FindMethodByName(name)
    message = json_format.ParseDict(request, _class_of(method.input_type)())
    return f"/{method.containing_service.full_name}/{method.name}", message.SerializeToString()
