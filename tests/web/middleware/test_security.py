CHAT = "/api/projects/demo/agents/BOSS/chat"


def test_a_foreign_request_is_refused_with_no_effect(server):
    refusals = [
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
    ]
    for headers, status in refusals:
        response = server.api.post(CHAT, json={"message": "hi"}, headers=headers)
        assert (response.status_code, list(response.json())) == (status, ["detail"]), headers
        assert "access-control-allow-origin" not in response.headers
    assert server.get("/api/projects/demo/runs") == []


def test_a_tunnels_port_and_a_listed_host_are_accepted(server):
    def get_status(host):
        headers = {"Host": host, "Origin": f"http://{host}"}
        return server.api.get("/api/projects", headers=headers).status_code

    assert [get_status(host) for host in ("localhost:9000", "[::1]:80", "box.lan")] == [
        200,
        200,
        403,
    ]
    server.stop()
    server.registry.write_text("allowed_hosts: [Box.lan]")
    server.start()
    assert get_status("box.lan:8443") == 200


def test_the_page_loads_nothing_cross_origin(server):
    response = server.api.get("/")
    assert "default-src 'self'" in response.headers["content-security-policy"]
    assert server.token not in response.text
    assert "set-cookie" not in response.headers
