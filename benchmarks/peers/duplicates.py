"""A peer's search for duplicates: `duplicates.py semhash FILE T`, or `imagededup FOLDER`."""

import json
import sys

if __name__ == "__main__":
    if sys.argv[1] == "imagededup":
        from imagededup.methods import PHash

        found = PHash(verbose=False).find_duplicates(image_dir=sys.argv[2])
        print(json.dumps([[name, other] for name, others in found.items() for other in others]))
    else:
        import numpy as np
        from semhash import SemHash

        class NoModel:
            def encode(self, *_, **__):
                raise AssertionError("the embeddings are given")

        rows = np.load(sys.argv[2])
        index = SemHash.from_embeddings(rows, [*map(str, range(len(rows)))], NoModel())
        print(json.dumps([*map(int, index.self_deduplicate(float(sys.argv[3])).selected)]))
