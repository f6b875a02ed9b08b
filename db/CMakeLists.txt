looptune_room(looptune_db SOURCES schema.cpp store.cpp USES looptune_messages SQLiteCpp SQLite::SQLite3)
