import pytest
from valid_objects import CRD, MAIN, POD, changed

from lads._kube.schemas import Schemas, _table, definitions, short_name
from lads._values.errors import InputError


def field(*path):
    return Schemas().field("apps/v1", "Deployment", path)


@pytest.mark.parametrize("written", ["1.31", "v1.31", "v1.31.2", " V1.31.2-eks-5 ", "1.31+"])
def test_a_version_is_taken_as_people_write_it(written):
    assert Schemas(written).version == "1.31"


@pytest.mark.parametrize("written", ["1.3", "2.31", "latest", "", "../1.31"])
def test_an_unknown_version_lists_the_range(written):
    with pytest.raises(InputError, match=rf"1\.25 to {Schemas().version}"):
        Schemas(written)


def test_the_version_decides_what_is_known():
    assert Schemas("1.25").knows("autoscaling/v2beta2", "HorizontalPodAutoscaler")
    assert not Schemas("1.26").knows("autoscaling/v2beta2", "HorizontalPodAutoscaler")
    assert Schemas("1.25").removal("autoscaling/v2beta2", "HorizontalPodAutoscaler") is None
    assert Schemas("1.26").removal("autoscaling/v2beta2", "HorizontalPodAutoscaler").successor == "autoscaling/v2"
    assert "pathType" in Schemas().removal("extensions/v1beta1", "Ingress").note


def test_a_field_is_found_through_lists_and_maps():
    policy = field(*MAIN, "imagePullPolicy")
    assert (policy.owner, policy.types, policy.enum) == ("Container", ("string",), ("Always", "IfNotPresent", "Never"))
    assert "pull policy" in policy.description
    assert field(*MAIN).required == ("name",) and "livenessProbe" in field(*MAIN).children
    assert field(*MAIN, "livenessProbe", "httpGet", "port").types == ("string", "integer")
    assert field(*MAIN, "resources", "limits").is_map
    assert field(*MAIN, "resources", "limits", "example.com/gpu").is_quantity
    assert "ReadWriteOnce" in Schemas().field("v1", "PersistentVolumeClaim", ("spec", "accessModes", 0)).enum


@pytest.mark.parametrize("path", [("spek",), ("spec", 0), (*POD, "containers", "name"), (*MAIN, "image", "tag")])
def test_a_path_that_leads_nowhere_has_no_field(path):
    assert field(*path) is None


def test_every_enum_belongs_to_a_real_field():
    real = {
        (short_name(ref), name)
        for ref, node in definitions(Schemas().version).items()
        for name in node.get("properties", ())
    }
    assert {(owner, name) for owner, names in _table("server")["enums"].items() for name in names} <= real


def test_a_crd_adds_its_kind_to_a_copy():
    plain = Schemas()
    extended = plain.with_crds([CRD])
    assert not plain.knows("example.com/v1", "Widget")
    assert extended.field("example.com/v1", "Widget", ("spec", "colour")).enum == ("red", "blue")
    assert extended.field("example.com/v1", "Widget", ("spec",)).required == ("size",)
    assert extended.field("example.com/v1", "Widget", ("spec", "extra", "any", 0, "depth")).types == ()
    assert extended.field("example.com/v1", "Widget", ("metadata", "labels")).is_map


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("spec", "group"), "../up"),
        (("spec", "names"), 3),
        (("spec", "versions", 0, "served"), False),
        (("spec", "versions", 0, "schema"), []),
    ],
)
def test_a_broken_crd_adds_nothing(path, value):
    assert Schemas().with_crds([changed(CRD, path, value)]).kinds() == Schemas().kinds()
