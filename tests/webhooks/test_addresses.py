"""The rule as a plain function. No name is looked up here, and nothing is contacted."""

from ipaddress import ip_address

import pytest
from pydantic import ValidationError

from app.core.settings import Settings
from app.webhooks.addresses import UrlRefused, is_listed, is_public, parse_url, require_public

PUBLIC_V4 = ["8.8.8.8", "93.184.216.34", "172.32.0.1", "100.128.0.1"]
OTHER_V4 = [
    *("0.0.0.0", "0.1.2.3", "127.0.0.1", "127.255.255.254", "10.0.0.1", "172.16.0.1"),
    *("192.168.1.1", "169.254.169.254", "100.64.0.1", "100.100.100.200", "168.63.129.16"),
    *("192.0.0.192", "192.0.2.1", "192.88.99.1", "198.18.0.1", "224.0.0.1", "240.0.0.1"),
    "255.255.255.255",
]
OTHER_V6 = [
    *("::", "::1", "fe80::1", "fe80::1%eth0", "fc00::1", "fd00:ec2::254", "fec0::1", "ff0e::1"),
    *("::127.0.0.1", "::8.8.8.8", "::ffff:0:127.0.0.1", "64:ff9b:1::a00:1", "100::1"),
    *("2001::1", "2001:db8::1", "3fff::1", "5f00::1"),
]


def spellings(v4):
    """Itself, IPv4-mapped, NAT64 and 6to4."""
    digits = ip_address(v4).packed.hex(":", 2)
    return [v4, f"::ffff:{v4}", f"64:ff9b::{v4}", f"2002:{digits}::1"]


def test_only_public_addresses_pass_in_whatever_form():
    public = [one for v4 in PUBLIC_V4 for one in spellings(v4)] + ["2606:4700::1111"]
    other = [one for v4 in OTHER_V4 for one in spellings(v4)] + OTHER_V6
    assert [one for one in public + other if is_public(ip_address(one))] == public


def test_one_private_address_among_public_ones_refuses_the_host_without_being_named():
    url, public = parse_url("https://hooks.example/"), ip_address("8.8.8.8")
    require_public(url, [public])
    with pytest.raises(UrlRefused, match="FEEDLINE_WEBHOOK_HOSTS") as refusal:
        require_public(url, [public, ip_address("10.1.2.3")])
    assert "10.1.2.3" not in refusal.value.message


@pytest.mark.parametrize(
    "text",
    [
        *("", "hooks.example/x", "ftp://hooks.example/", "file:///x", "http://", "http:///x"),
        *("http://a b/", "http://a/\r\nX: y", "http://a/\0", "http://a:99999/", "http://a:x/"),
        *("http://[::1/", "http://xn--/", "http://ana:pw@a/", "http://a\\@b/", "http://a/\ud800"),
    ],
)
def test_a_malformed_url_is_refused(text):
    with pytest.raises(UrlRefused):
        parse_url(text)


def test_a_listed_host_matches_whole_in_any_case():
    hosts = Settings(webhook_hosts="CI.example., [::1] ,bücher.example").webhook_hosts
    listed = [
        "ci.example",
        "Ci.Example.:8443",
        "[::1]:9",
        "xn--bcher-kva.example",
        "bücher.example",
    ]
    others = ["a.ci.example", "ci.example.org", "xci.example", "127.0.0.1"]
    found = [one for one in listed + others if is_listed(parse_url(f"http://{one}/"), hosts)]
    assert found == listed


@pytest.mark.parametrize("entry", ["http://ci", "ci:8080", "*.example", "10.0.0.0/8", "[::1]:80"])
def test_an_entry_that_could_never_match_is_refused(entry):
    with pytest.raises(ValidationError, match="without a scheme"):
        Settings(webhook_hosts=entry)
