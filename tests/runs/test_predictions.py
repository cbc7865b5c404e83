import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from docxfer.runs.assessment.predictions import other_documents


@given(st.lists(st.integers(0, 3), max_size=20))
def test_donors_come_from_another_document(documents):
    documents = np.array(documents, int)
    donors = other_documents(documents, seed=0)
    assert len(donors) == (len(documents) if len(set(documents)) > 1 else 0)
    assert not donors or (documents[donors] != documents).all()
