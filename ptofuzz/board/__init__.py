"""The files of a run on a board, as ptoas's `test/npu_validation` flow lays them out."""
