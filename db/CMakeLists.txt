looptune_room(looptune_db SOURCES rows.cpp schema.cpp store.cpp USES looptune_digest absl::time looptune_messages SQLiteCpp SQLite::SQLite3)
