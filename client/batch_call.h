#pragma once

#include "client/client.h"
#include "client/connection.h"

namespace nearwell::client {

// Implements Client::SearchBatch(). After a failover it resumes from the first query whose answer
// `visit` has not been given.
Status CallSearchBatch(Connection& connection, Client::QuerySource source,
                       Client::AnswerVisitor visit);

}  // namespace nearwell::client
