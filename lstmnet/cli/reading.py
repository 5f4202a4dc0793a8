"""What `recognize` and `eval` have in common: sharing their input among ranks."""

import click

from lstmnet.cluster import Cluster


def join_same_command() -> Cluster:
    """Those of a launcher's tasks that were given the same arguments. The others have shards of their own."""
    context = click.get_current_context()
    return Cluster.join(context.info_name, context.params | {"threads": None}, alone_without_mpi=True)
