-- Steering messages whose task ended before its model received them.
CREATE TABLE undelivered_messages (
    id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,
    task TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX undelivered_by_conversation ON undelivered_messages (conversation);
