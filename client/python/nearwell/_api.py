"""Builds the API's message classes at run time from the descriptor set in api.binpb.

Generated code would tie the package to one range of Protobuf versions. Run-time classes also let
each `vector` field be redeclared as bytes, which has the same wire format as packed floats, so
NumPy buffers are sent and received without creating a Python float for each coordinate. A
`sparse` field is likewise the bytes of its message.
"""

from importlib import resources
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, duration_pb2, message_factory, struct_pb2

from nearwell._errors import InvalidArgument

Message = Any  # The classes exist only at run time.

_FieldDescriptor = descriptor_pb2.FieldDescriptorProto


def _load_file_descriptors() -> list[descriptor_pb2.FileDescriptorProto]:
    data = resources.files("nearwell").joinpath("api.binpb").read_bytes()
    files = list(descriptor_pb2.FileDescriptorSet.FromString(data).file)
    for message_type in (message_type for file in files for message_type in file.message_type):
        for field in message_type.field:
            if field.name in ("vector", "sparse"):
                field.type = _FieldDescriptor.TYPE_BYTES
                field.label = _FieldDescriptor.LABEL_OPTIONAL
            # An empty sparse vector is present.
            if field.name == "sparse":
                field.ClearField("type_name")
                field.proto3_optional, field.oneof_index = True, len(message_type.oneof_decl)
                message_type.oneof_decl.add(name="_sparse")
    imports = [
        descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for module in (any_pb2, duration_pb2, struct_pb2)
    ]
    return imports + files


_FILE_DESCRIPTORS = _load_file_descriptors()
MESSAGE_CLASSES: dict[str, Any] = message_factory.GetMessages(_FILE_DESCRIPTORS)

# Maps each RPC's name to its path and its descriptor.
METHODS = {
    method.name: (f"/{file.package}.{service.name}/{method.name}", method)
    for file in _FILE_DESCRIPTORS
    for service in file.service
    for method in service.method
}


def create_message(type_name: str, **fields: object) -> Message:
    """Returns a message of the package nearwell.v1. A field whose value is None stays unset."""
    try:
        return MESSAGE_CLASSES[f"nearwell.v1.{type_name}"](**fields)
    except (TypeError, ValueError) as error:
        # Protobuf's error does not name the rejected field, so each one is tried separately.
        if len(fields) > 1:
            for name, value in fields.items():
                create_message(type_name, **{name: value})
        field_values = ", ".join(f"{name} is {value!r:.100}" for name, value in fields.items())
        raise InvalidArgument(f"{field_values}: {error}") from None


def get_enum_number(enum_type: str, name: str) -> int:
    """Returns the number of the value `name` of an enum, ignoring case."""
    values = _get_enum_descriptor(enum_type).values_by_name
    if isinstance(name, str) and name.upper() in values:
        return int(values[name.upper()].number)
    valid_names = ", ".join(value.lower() for value in values if not value.endswith("UNSPECIFIED"))
    raise InvalidArgument(f"{enum_type.lower()} is {name!r}; expected one of {valid_names}")


def get_enum_name(enum_type: str, number: int) -> str:
    return str(_get_enum_descriptor(enum_type).values_by_number[number].name).lower()


def _get_enum_descriptor(name: str) -> Any:
    return MESSAGE_CLASSES["nearwell.v1.Item"].DESCRIPTOR.file.enum_types_by_name[name]
