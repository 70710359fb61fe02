"""The ledger of claims. Each module but `claims` and `designs` lists its own in `CLAIMS`.

A module imports its neighbours relatively: `from .claims import Claim`. Beside `CLAIMS` it has
`DESCRIPTIVE`: the figures and columns of its tasks that claim nothing, named as in `Claim.covers`.
"""
