looptune_room(db ROOMS proto USES absl::time SQLiteCpp SQLite::SQLite3)
