"""Converts a failed gRPC call and its google.rpc.Status details to an exception."""

import contextlib

import grpc
from google.protobuf.message import DecodeError

from nearwell import _errors
from nearwell._api import MESSAGE_CLASSES, Message

_DETAILS_TRAILER = "grpc-status-details-bin"
_ERROR_TYPES: dict[grpc.StatusCode, type[_errors.Error]] = {
    grpc.StatusCode.ABORTED: _errors.Aborted,
    grpc.StatusCode.ALREADY_EXISTS: _errors.AlreadyExists,
    grpc.StatusCode.DATA_LOSS: _errors.DataLoss,
    grpc.StatusCode.DEADLINE_EXCEEDED: _errors.DeadlineExceeded,
    grpc.StatusCode.FAILED_PRECONDITION: _errors.FailedPrecondition,
    grpc.StatusCode.INVALID_ARGUMENT: _errors.InvalidArgument,
    grpc.StatusCode.NOT_FOUND: _errors.NotFound,
    grpc.StatusCode.PERMISSION_DENIED: _errors.PermissionDenied,
    grpc.StatusCode.RESOURCE_EXHAUSTED: _errors.ResourceExhausted,
    grpc.StatusCode.UNAUTHENTICATED: _errors.Unauthenticated,
    grpc.StatusCode.UNAVAILABLE: _errors.Unavailable,
}


def convert_rpc_error(rpc_error: grpc.RpcError, address: str) -> _errors.Error:
    """Returns the exception for a failed call to the server at `address`."""
    details = _decode_details(rpc_error)
    error_info = details.get("google.rpc.ErrorInfo")
    bad_request = details.get("google.rpc.BadRequest")
    retry_info = details.get("google.rpc.RetryInfo")

    error_type = _ERROR_TYPES.get(rpc_error.code(), _errors.Error)
    message = rpc_error.details() or ""
    if error_type is _errors.ResourceExhausted and retry_info is not None:
        error_type = _errors.Busy
    elif error_type is _errors.Unavailable and error_info is None:
        message += f". Is nearwell-server running at {address}, with the same TLS settings?"

    error = error_type(message)
    if error_info is not None:
        error.reason = error_info.reason
        error.id = error_info.metadata.get("id")
        if (index := error_info.metadata.get("index", "")).isdecimal():
            error.index = int(index)
    if bad_request is not None and bad_request.field_violations:
        violation = bad_request.field_violations[0]
        error.field, error._description = violation.field, violation.description
    if retry_info is not None:
        error.retry_delay = retry_info.retry_delay.seconds + retry_info.retry_delay.nanos / 1e9
    return error


def _decode_details(rpc_error: grpc.RpcError) -> dict[str, Message]:
    """Returns the details by type name, omitting those that are unknown or malformed.

    The message classes belong to a private descriptor pool, so they cannot conflict with those of
    googleapis-common-protos.
    """
    # The metadata of grpcio 1.51's asyncio API is a Mapping that iterates over pairs, not keys.
    trailers = dict(iter(rpc_error.trailing_metadata() or ()))
    details = {}
    with contextlib.suppress(DecodeError):
        status = MESSAGE_CLASSES["google.rpc.Status"].FromString(
            trailers.get(_DETAILS_TRAILER, b"")
        )
        for detail in status.details:
            type_name = detail.type_url.rpartition("/")[2]
            if type_name in MESSAGE_CLASSES:
                details[type_name] = MESSAGE_CLASSES[type_name].FromString(detail.value)
    return details
