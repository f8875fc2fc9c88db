// Records the $confirmations, so that their facts are never suspected again.
UNWIND $confirmations AS properties
CREATE (confirmation:KgConfirmation)
SET confirmation = properties
