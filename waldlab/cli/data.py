"""`waldlab data list` and `waldlab data fetch`."""

import argparse
import sys

from waldlab.errors import InputError


def add_to(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("data", help="list or download the public data sets")
    actions = parser.add_subparsers(required=True)
    listing = actions.add_parser("list", help="show each set, its terms and whether it is here")
    listing.set_defaults(handler=list_sets)
    fetching = actions.add_parser("fetch", help="show the terms of sets, then download them")
    fetching.add_argument("names", nargs="+", metavar="NAME", help="as `waldlab data list` shows")
    fetching.add_argument("--mirror", metavar="URL", help="a server with GitHub's archive paths")
    fetching.set_defaults(handler=fetch_sets)
    for action in (listing, fetching):
        action.add_argument("--data", metavar="DIR", help="where sets lie (WALDLAB_DATA, or data/)")


def list_sets(args: argparse.Namespace) -> int:
    from waldlab.datasets.catalogue import CATALOGUE, is_present
    from waldlab.lab.suite import data_folder

    folder = data_folder(args.data)
    print(f"Data folder: {folder}")
    for public in CATALOGUE.values():
        state = "present" if is_present(folder, public.name) else "missing"
        print(f"\n[{state}] {public}")
    return 0


def fetch_sets(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from waldlab.datasets.catalogue import is_present, public_set
    from waldlab.datasets.fetch import GITHUB, fetch
    from waldlab.lab.suite import data_folder

    folder = data_folder(args.data)
    status = 0
    for public in [public_set(name) for name in args.names]:
        if is_present(folder, public.name):
            print(f"{folder / public.name} is already there")
            continue
        print(public, flush=True)
        try:
            with tqdm(desc=public.name, unit="B", unit_scale=True, disable=None) as bar:
                path = fetch(public, folder, bar.update, args.mirror or GITHUB)
            print(f"Saved {path}")
        except InputError as error:  # the other sets may still be reachable
            print(error, file=sys.stderr)
            status = 1
    return status
