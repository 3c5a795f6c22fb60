#pragma once

#include "server/backend.h"

namespace nearwell {

Status HandleBackup(Call& call, const CollectionView& collection);
Status HandleRestore(Call& call, Backend& backend, v1::RestoreResponse& reply);

}  // namespace nearwell
