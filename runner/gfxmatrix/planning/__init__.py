"""What a run is to do: its options, each cell's place and builds, its shard, and what an earlier run left."""
