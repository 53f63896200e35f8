"""Time `testbed sense intensity` and its fit, on planted posts and on the airline tweets."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import shapely

from testbed_sensing.intensity.gazetteer import gazetteer
from testbed_sensing.intensity.regions import Regions, read_regions, states
from testbed_sensing.intensity.simulation import Planted, Simulation, draw_shape
from testbed_sensing.intensity.socioscope import Socioscope
from testbed_sensing.intensity.task import relative_error

CASES = ("fit", "small", "airline", "million", "classified", "regions", "days")
Row = tuple[str, float, str, str]


def plant(regions: Regions, **settings: float) -> Planted:
    random = np.random.default_rng(0)
    return Simulation.parse(settings).plant(regions, draw_shape("wave", regions, random), random)


def save_posts(planted: Planted, path: Path) -> Path:
    """Write planted posts as raw ones: all texts differ, and profiles name the region's real towns."""
    random, names, posts = np.random.default_rng(0), gazetteer(), planted.posts
    towns: list[list[str]] = [[] for _ in planted.regions.names]
    first = [same[0] for same in names.towns.values()]
    homes = planted.regions.at(np.array(names.lat)[first], np.array(names.lon)[first])
    for name, town, home in zip(names.towns, first, homes, strict=True):
        if home >= 0:
            towns[home].append(f"{name.title()}, {names.divisions[town][3:]}")
    inside = shapely.get_coordinates(shapely.point_on_surface(planted.regions.shapes))
    lon, lat = (inside[posts.by_coordinates] + random.normal(0, 0.01, (len(posts), 2))).T
    words = np.array(list(names.towns)[:5000], object)[random.zipf(1.3, (len(posts), 10)) % 5000]
    choices = random.integers(100_000, size=len(posts)).tolist()
    profiles = [
        towns[home][choice % len(towns[home])] if home >= 0 and towns[home] else f"lost in thought, part {choice}"
        for home, choice in zip(posts.by_profile.tolist(), choices, strict=True)
    ]
    table = {
        "time": pa.array(posts.times.astype("datetime64[s]"), pa.timestamp("s", "UTC")),
        "text": [
            f"{' '.join(row)} {'roadkill' * hit} {n}"
            for n, (row, hit) in enumerate(zip(words, planted.hit.tolist(), strict=True))
        ],
        "hit": planted.hit,
        "lat": pa.array(lat, mask=posts.by_coordinates < 0),
        "lon": pa.array(lon, mask=posts.by_coordinates < 0),
        "profile_location": profiles,
    }
    pyarrow.csv.write_csv(pa.table(table), path)
    return path


def command(label: str, planted: Planted | None, *arguments: object) -> Row:
    """Run the command, and return its time, its peak memory and its error against the planted truth."""
    program = "import atexit, sys; atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()))\n"
    program += "from testbed.cli.main import main; main()"
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", program, "sense", "intensity", "--json", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=True,
    )
    seconds, kilobytes = time.perf_counter() - start, int(done.stderr.split("VmHWM:")[1].split()[0])
    found = np.array([row["intensity"] for row in json.loads(done.stdout)["map"]])
    error = f"{relative_error(found, planted.truth.ravel()):.4f}" if planted else ""
    return label, seconds, f"{kilobytes / 1024:.0f}", error


def measure(case: str, data: Path, folder: Path) -> Iterator[Row]:
    if case == "fit":
        planted = plant(states())
        bins, start = planted.bins(), time.perf_counter()
        error = relative_error(Socioscope().apply(bins).intensity, planted.truth)
        yield "Fit with cross-validation, 5,000 hits, in Python", time.perf_counter() - start, "", f"{error:.4f}"
        yield command(
            "The same 100,000 posts, raw", planted, save_posts(planted, folder / "raw.csv"), "--keywords", "roadkill"
        )
    elif case == "small":
        posts = save_posts(plant(states(), events=50), folder / "small.csv")
        yield command("1,000 posts", None, posts)
        yield command("1,000 posts, with the page", None, posts, "-o", folder / "small.html")
    elif case == "days":
        yield command(
            "A year of 100,000 posts, by day", None, save_posts(plant(states()), folder / "year.csv"), "--by", "day"
        )
    elif case == "airline":
        posts = data / "airline" / "posts.csv"
        yield command(
            "Airline tweets, with the classifier", None, posts, "--labels", posts, "--hit", "reason=Lost Luggage"
        )
    elif case == "regions":
        boxes = [shapely.box(x / 2, y / 2, (x + 1) / 2, (y + 1) / 2) for x in range(-240, -165) for y in range(58, 98)]
        features = [{"id": number, "geometry": box.__geo_interface__} for number, box in enumerate(boxes)]
        (path := folder / "grid.geojson").write_text(json.dumps({"features": features}))
        planted = plant(read_regions(path), events=20_000, coordinates=0.3, profiles=0)
        posts = save_posts(planted, folder / "grid.csv")
        yield command("3,000 regions, 400,000 posts, with the page", planted, posts, "--regions", path, "-o", folder)
    else:
        planted = plant(states(), events=50_000)
        posts = save_posts(planted, folder / "million.csv")
        if case == "million":
            yield command("A million posts, by keywords", planted, posts, "--keywords", "roadkill")
        else:
            labels = save_posts(plant(states(), events=250), folder / "labels.csv")
            yield command("A million posts, all through the classifier", planted, posts, "--labels", labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    print("| Job | Seconds | Peak MB | RelativeError |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for case in arguments.only:
            for label, seconds, megabytes, error in measure(case, arguments.data, Path(folder)):
                print(f"| {label} | {seconds:.2f} | {megabytes} | {error} |", flush=True)


if __name__ == "__main__":
    main()
