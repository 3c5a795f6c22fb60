// The message types, which `npm run generate` derives from nearwell.proto.
export * from "../../generated/nearwell/v1/nearwell_pb.ts";
