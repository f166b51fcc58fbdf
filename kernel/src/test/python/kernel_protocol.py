"""Holds the real kernel against Jupyter's messaging protocol, where front ends rely on it."""

from jupyter_client.manager import KernelManager

manager = KernelManager(kernel_name="layerscope")
manager.start_kernel()
client = manager.client()
client.start_channels()


def reply_to(request):
    while (reply := client.get_shell_msg(timeout=300))["parent_header"]["msg_id"] != request:
        pass
    return reply["content"]


def run(code, **options):
    kinds = []
    reply = client.execute_interactive(
        code, timeout=300, output_hook=lambda m: kinds.append(m["msg_type"]), **options
    )
    return reply["content"], set(kinds) - {"status"}


try:
    # Sent before the kernel is up, so that they arrive while it loads its imports.
    inspection, completeness = client.inspect("emulator()", 3), client.is_complete("int x = (")
    assert "emulator()" in reply_to(inspection)["data"]["text/plain"]
    assert reply_to(completeness)["status"] == "incomplete"
    client.wait_for_ready(300)

    reply, shown = run("int kept = 6; kept")
    assert (reply["execution_count"], shown) == (1, {"execute_input", "execute_result"})

    reply, shown = run('System.out.println("x"); kept *= 7', silent=True)
    assert (reply["status"], reply["execution_count"], shown) == ("ok", 1, set())
    reply, shown = run("unknown", silent=True)
    assert (reply["status"], reply["execution_count"], shown) == ("error", 1, set())
    reply, shown = run("kept", store_history=False)
    assert (reply["execution_count"], "execute_result" in shown) == (1, True)

    reply, _ = run("", silent=True, user_expressions={"good": "kept", "bad": "unknown"})
    values = reply["user_expressions"]
    assert values["good"]["status"] == "ok", values
    assert values["good"]["data"]["text/plain"] == "42", values
    assert values["bad"]["status"] == "error", values

    failing, behind = client.execute("Thread.sleep(300); 1 / 0"), client.execute("kept")
    assert reply_to(failing)["execution_count"] == 2
    assert reply_to(behind) == {"status": "aborted", "execution_count": 2}

    assert reply_to(client.complete("kept", cursor_pos=-1))["status"] == "error"
    run('var frame = Table.create(DoubleColumn.create("first"), DoubleColumn.create("second"));')
    for code, matches in {
        "import java.time.*;\nint f() { return 1; }\nframe.rowCo": ["rowCount()"],
        'frame.sortOn("first").first(3).selectColumns("sec': ["second"],
        'ScatterPlot.create("title", frame, "': ["first", "second"],
        'frame.rowCount(); String.valueOf("': [],
    }.items():
        assert reply_to(client.complete(code))["matches"] == matches, code
    signatures = reply_to(client.inspect("import java.time.*;\nframe.first(1 + "))
    assert "first(int" in signatures["data"]["text/plain"]

    run("%%model frame\nHELPER = 1")
    assert run("frame.rowCount()")[0]["status"] == "ok"
    print("the kernel keeps to the protocol")
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
