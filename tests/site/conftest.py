import pytest

from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site


@pytest.fixture
def site(tmp_path):
    """Reads a site whose files have these texts."""

    def files(role, texts):
        paths = [tmp_path / f"{role}{number}.conf" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return paths

    def read(*common, ep=(), cm=(), ap=(), **options):
        roles = {"configs": common, "ep": ep, "cm": cm, "ap": ap}
        return read_site(SiteOptions(**{r: files(r, t) for r, t in roles.items()}, **options))

    return read
