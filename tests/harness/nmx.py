# SPDX-License-Identifier: GPL-2.0
"""Pages in the shape of NMX-T's one public series. The switches' own series are a guess."""
from harness import ports

PAGE = "/xcset/nvlink_domain_telemetry"


def series(name, value, labels, time=1700000000000):
    inside = ", ".join(f'{key}="{text}"' for key, text in labels.items())
    return f"{name}{{{inside}}}  {value} {time}\n"


def chip_of(link):
    """On purpose not the wiring that the programs would infer."""
    return (link * 5 + 3) % 18


def chip_name(chip):
    return f"sw{chip // 2:02}/U{chip % 2 + 1}"


def far_end(chip, port):
    return {"link_partner_description": f"MF0;{chip_name(chip).replace('/', ':N5400_LD/')}",
            "link_partner_node_guid": f"{0x2c5eab0300000000 + chip:#018x}",
            "link_partner_port_num": port}


def gpu_port(link=0, **more):
    return {"Device_ID": "GB100", "port_label": f"GPUP{link}", "logical_state": "ACT",
            "device_num_on_tray": 0, "chassis_slot_index": 1, "tray_index": 0, "chassis_id": "182",
            "Node_GUID": "0xe1d04a6900000001", "Port_Number": link + 1,
            "Status_Message": "No issue was observed", **far_end(chip_of(link), 1), **more}


def rack_ports(snapshot):
    """The labels of both ends of every link of a snapshot's GPUs."""
    gpus = [dev for node in snapshot["nodes"] for dev in node["devices"] if dev["type"] == "gpu"]
    for number, gpu in enumerate(gpus, 1):
        for port in ports(gpu):
            far = far_end(chip_of(port["index"]), number)
            yield gpu_port(port["index"], Node_GUID=gpu["fabric_guid"], tray_index=gpu["tray"],
                           chassis_slot_index=gpu["slot"], chassis_id=gpu["chassis_serial"],
                           device_num_on_tray=gpu["module_id"] - 1, **far)
            yield {"port_label": f"acp{number}", "logical_state": "ACT", "Port_Number": number,
                   "Node_GUID": far["link_partner_node_guid"],
                   "node_description": far["link_partner_description"],
                   "link_partner_node_guid": gpu["fabric_guid"],
                   "link_partner_port_num": port["index"] + 1}


def page(all_labels, **values):
    all_labels = list(all_labels)
    return "".join(series(name, value, labels) for name, value in (values or {"lid": 1}).items()
                   for labels in all_labels).encode()
