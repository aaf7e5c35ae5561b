from agentui.hosts.redis_connection import create_redis_client
from agentui.hosts.registry import probe_hosts
from tests.support.hosts import PASSWORD, Redis


async def test_each_redis_url_error_is_reported_without_the_password(tmp_path):
    with Redis(tmp_path / "redis") as redis:
        url = redis.url
        expected_causes = {
            url.replace(PASSWORD, f"{PASSWORD}x"): "invalid username-password",
            url.replace(f":{PASSWORD}@", ""): "Authentication required",
            url.replace(PASSWORD, f"{PASSWORD}#1"): "write # as %23",
            f"{url}?ssl_ca_certs=tls.crt": "need rediss://",
            url.removeprefix("redis://"): "not a Redis URL",
        }
        for invalid_url, cause in expected_causes.items():
            problem, _ = await probe_hosts(invalid_url, set())
            assert cause in problem
            assert PASSWORD not in problem

        async with create_redis_client(f" {url} \r") as connection:
            assert await connection.ping()
    assert "nothing listens there" in (await probe_hosts(url, set()))[0]
