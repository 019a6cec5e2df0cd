# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
#
# Attribute and command numbers follow the order in this file: append, never insert.
# Run "make uapi" after a change.

name: nvlfabric
# Only this level can ask for a policy per operation, which kernels before 6.2 need.
protocol: genetlink-legacy
kernel-policy: per-op
uapi-header: nvlfabric.h

doc: >-
  Topology, state and counters of NVLink and C2C devices and their ports. An attribute that is
  absent is unknown or unsupported, never 0. Text is printable ASCII.

definitions:
  - name: max-devices
    type: const
    value: 256
    doc: Devices in the module, mirrored ones included.
  - name: max-ports
    type: const
    value: 128
    doc: Ports of one device, of all kinds together.
  - name: max-text-len
    type: const
    value: 255
    doc: Bytes in a text attribute, without its NUL.
  - name: max-node-len
    type: const
    value: 240
    doc: Bytes in a node name, which must fit in a file name beside the device name.
  - name: min-interval-ms
    type: const
    value: 100
    doc: Shortest interval that a feeder may announce.
  - name: max-interval-ms
    type: const
    value: 86400000
    doc: Longest interval that a feeder may announce.
  - name: device-type
    type: enum
    doc: what a device, or the far end of a port, is
    entries:
      - name: unknown
        doc: not known
      - name: gpu
        doc: a GPU
      - name: cpu
        doc: a CPU socket
      - name: switch
        doc: an NVLink switch chip
  - name: device-state
    type: enum
    doc: how far a device's values can be trusted
    entries:
      - name: unknown
        doc: nothing has reported on it yet
      - name: ok
        doc: sampled on time
      - name: stale
        doc: its samples have stopped
      - name: lost
        doc: its driver can no longer reach it
      - name: mig
        doc: partitioned by MIG, which turns NVLink off
      - name: released
        doc: sampling is paused on request
  - name: source
    type: enum
    doc: where a device's values come from
    entries:
      - name: unknown
        doc: not known
      - name: pci
        doc: the PCI bus alone
      - name: pmu
        doc: the CPU's performance counters
      - name: nvml
        doc: NVIDIA's management library
      - name: simulated
        doc: the simulator; no value is real
      - name: redfish
        doc: a BMC
      - name: nmx
        doc: switch telemetry
      - name: prometheus
        doc: a Prometheus server
  - name: port-kind
    type: enum
    doc: what a port carries
    entries:
      - name: nvlink
        doc: NVLink, to a GPU or a switch
      - name: c2c
        doc: NVLink-C2C, between a CPU and a GPU
  - name: port-state
    type: enum
    doc: the state of a link
    entries:
      - name: unknown
        doc: not known
      - name: up
        doc: carrying traffic, or ready to
      - name: sleep
        doc: healthy and saving power
      - name: training
        doc: coming up
      - name: down
        doc: wired but not working
      - name: unused
        doc: not wired, by design
      - name: disabled
        doc: trained, but the driver keeps traffic off it
  - name: traffic-basis
    type: enum
    doc: which bytes the traffic values count
    entries:
      - name: unknown
        doc: not known
      - name: payload
        doc: user data only
      - name: wire
        doc: user data and protocol overhead
  - name: fabric-state
    type: enum
    doc: a GPU's registration with the fabric manager
    entries:
      - name: unknown
        doc: not known
      - name: unsupported
        doc: the system has no managed fabric
      - name: not-started
        doc: not begun
      - name: in-progress
        doc: under way
      - name: completed
        doc: succeeded
      - name: failed
        doc: ended with an error
  - name: fabric-health
    type: enum
    doc: the fabric manager's summary of a GPU
    entries:
      - name: unknown
        doc: not reported
      - name: healthy
        doc: no fault
      - name: limited
        doc: working at reduced capacity
      - name: unhealthy
        doc: not fit for use

attribute-sets:
  - name: device
    doc: A GPU, a CPU socket or a switch chip.
    attributes:
      - name: pad
        type: pad
      - name: name
        type: string
        checks: {max-len: max-text-len}
        doc: The type and a number, such as gpu2. Unique on its node.
      - name: node
        type: string
        checks: {max-len: max-node-len}
        doc: >-
          The host of a mirrored device, in letters, digits and "._-:". Absent on this host's own
          devices.
      - name: remote
        type: flag
        doc: In a dump request, list the mirrored devices in place of this host's.
      - name: type
        type: u32
        enum: device-type
      - name: state
        type: u32
        enum: device-state
      - name: previous-state
        type: u32
        enum: device-state
        doc: In device-change-ntf, the state before.
      - name: source
        type: u32
        enum: source
      - name: pci
        type: string
        checks: {max-len: max-text-len}
        doc: PCI address, such as 0008:01:00.0.
      - name: uuid
        type: string
        checks: {max-len: max-text-len}
      - name: model
        type: string
        checks: {max-len: max-text-len}
      - name: age-ms
        type: u64
        doc: Time since the sample was taken.
      - name: interval-ms
        type: u32
        doc: Time between samples. Three intervals without one make the device stale.
      - name: epoch
        type: u64
        doc: Changes whenever the counters may have been reset. No rate spans two epochs.
      - name: module-id
        type: u32
        doc: The GPU's position on its board or tray.
      - name: slot
        type: u32
        doc: The tray's slot in its rack, counting switch trays.
      - name: tray
        type: u32
        doc: The tray's index in its rack, counting compute trays only.
      - name: chassis-serial
        type: string
        checks: {max-len: max-text-len}
        doc: The rack's serial number.
      - name: socket
        type: u32
        doc: The CPU socket that the device is, or hangs on.
      - name: numa-nodes
        type: string
        checks: {max-len: max-text-len}
        doc: NUMA nodes of the device's own memory, as a list such as 2-9.
      - name: net-adapters
        type: string
        checks: {max-len: max-text-len}
        doc: PCI addresses of the nearest network adapters, separated by spaces.
      - name: fabric
        type: nest
        nested-attributes: fabric
      - name: port
        type: nest
        nested-attributes: port-sample
        multi-attr: true
        doc: In a feed, one for each port of the device.
  - name: fabric
    doc: A GPU's membership of an NVLink domain.
    attributes:
      - name: state
        type: u32
        enum: fabric-state
      - name: cluster-uuid
        type: string
        checks: {max-len: max-text-len}
        doc: Names the domain. All zeroes where the domain is one host.
      - name: clique-id
        type: u32
        doc: Names the partition of the domain.
      - name: health
        type: u32
        enum: fabric-health
      - name: status
        type: u32
        doc: NVML's return code for the registration; 0 is success.
      - name: health-mask
        type: u32
        display-hint: hex
        doc: NVML's health bits.
      - name: previous-state
        type: u32
        enum: fabric-state
        doc: In fabric-change-ntf, the state before.
      - name: previous-health
        type: u32
        enum: fabric-health
        doc: In fabric-change-ntf, the health before.
  - name: port
    doc: One end of a link. Rates and capacities are for one direction.
    attributes:
      - name: pad
        type: pad
      - name: device
        type: string
        checks: {max-len: max-text-len}
        doc: The name of the port's device.
      - name: node
        type: string
        checks: {max-len: max-node-len}
        doc: The host of a mirrored device.
      - name: remote
        type: flag
        doc: In a dump request, list the mirrored devices' ports in place of this host's.
      - name: kind
        type: u32
        enum: port-kind
      - name: index
        type: u32
        doc: The port's number among those of its kind.
      - name: state
        type: u32
        enum: port-state
      - name: previous-state
        type: u32
        enum: port-state
        doc: In port-change-ntf, the state before.
      - name: generation
        type: u32
        doc: NVLink generation, such as 5.
      - name: capacity-bytes-per-sec
        type: u64
        doc: Most payload that the link can carry.
      - name: line-rate-bytes-per-sec
        type: u64
        doc: Signalling rate, line coding included.
      - name: peer-type
        type: u32
        enum: device-type
      - name: peer
        type: string
        checks: {max-len: max-text-len}
        doc: The name or address of the device at the far end.
      - name: peer-port
        type: u32
        doc: The number of the port at the far end.
      - name: peer-inferred
        type: flag
        doc: The far end was worked out, not read from hardware.
      - name: tx-bytes-per-sec
        type: u64
        doc: Traffic. Bytes a second that left through the port in the last interval.
      - name: rx-bytes-per-sec
        type: u64
        doc: Traffic. Bytes a second that arrived through the port in the last interval.
      - name: traffic-basis
        type: u32
        enum: traffic-basis
      - name: traffic-hidden
        type: flag
        doc: The port has traffic values that this socket may not read.
      - name: counted-ppm
        type: u32
        doc: >-
          Millionths of the last interval for which shared hardware counters were counting. Traffic
          is scaled up to the whole interval.
      - name: effective-ber
        type: nest
        nested-attributes: ber
        doc: Bit error ratio after forward error correction.
      - name: symbol-ber
        type: nest
        nested-attributes: ber
        doc: Bit error ratio after correction and retransmission.
      - name: raw-ber
        type: nest
        nested-attributes: ber
        doc: Bit error ratio before correction.
      - name: counters
        type: nest
        nested-attributes: counter
  - name: port-sample
    doc: What a feed may say of a port. It needs kind and index.
    subset-of: port
    attributes:
      - name: kind
      - name: index
      - name: state
      - name: generation
      - name: capacity-bytes-per-sec
      - name: line-rate-bytes-per-sec
      - name: peer-type
      - name: peer
      - name: peer-port
      - name: peer-inferred
      - name: tx-bytes-per-sec
      - name: rx-bytes-per-sec
      - name: traffic-basis
      - name: counted-ppm
      - name: effective-ber
      - name: symbol-ber
      - name: raw-ber
      - name: counters
  - name: ber
    doc: A bit error ratio, mantissa x 10^-exponent. A mantissa of 0 means no errors.
    attributes:
      - name: mantissa
        type: u32
      - name: exponent
        type: u32
        checks: {max: 255}
        doc: The negative of the power of ten.
  - name: counter
    doc: >-
      Totals since the start of the device's epoch or earlier. The first word of each description is
      the counter's class. Traffic needs privilege, an Error is a fault, and a Signal counter grows
      on healthy links too.
    attributes:
      - name: pad
        type: pad
      - name: tx-bytes
        type: u64
        doc: Traffic. Bytes sent.
      - name: rx-bytes
        type: u64
        doc: Traffic. Bytes received.
      - name: tx-packets
        type: u64
        doc: Traffic. Packets sent.
      - name: rx-packets
        type: u64
        doc: Traffic. Packets received.
      - name: cpu-tx-bytes
        type: u64
        doc: Traffic. Bytes that the CPU stored to GPU memory.
      - name: cpu-rx-bytes
        type: u64
        doc: Traffic. Bytes that the CPU loaded from GPU memory.
      - name: link-recoveries
        type: u64
        doc: Error. Times that the link retrained and stayed up.
      - name: link-recovery-failures
        type: u64
        doc: Error. Times that retraining failed and the link went down.
      - name: link-downs
        type: u64
        doc: Error. Times that the link went down.
      - name: replay-errors
        type: u64
        doc: Error. Transmissions that had to be repeated.
      - name: replay-b2b-errors
        type: u64
        doc: Error. Replays that directly followed another replay.
      - name: crc-errors
        type: u64
        doc: Error. Flow-control units received with a bad checksum.
      - name: crc-data-errors
        type: u64
        doc: Error. Data packets received with a bad checksum.
      - name: ecc-errors
        type: u64
        doc: Error. ECC errors in received data.
      - name: symbol-errors
        type: u64
        doc: Error. Bad symbols left after correction and retransmission.
      - name: effective-errors
        type: u64
        doc: Error. Errors left after forward error correction.
      - name: rx-errors
        type: u64
        doc: Error. Packets received with an error.
      - name: rx-remote-errors
        type: u64
        doc: Error. Packets received that an earlier hop had marked as bad.
      - name: rx-general-errors
        type: u64
        doc: Error. Packets received with a header that did not match.
      - name: malformed-packets
        type: u64
        doc: Error. Malformed packets received.
      - name: buffer-overruns
        type: u64
        doc: Error. Packets dropped because the receive buffer was full.
      - name: link-integrity-errors
        type: u64
        doc: Error. Times that local physical errors passed their threshold.
      - name: tx-discards
        type: u64
        doc: Error. Packets dropped before they were sent.
      - name: raw-errors-lane0
        type: u64
        doc: Signal. Bit errors on lane 0 before correction.
      - name: raw-errors-lane1
        type: u64
        doc: Signal. Bit errors on lane 1 before correction.
      - name: plr-retry-blocks
        type: u64
        doc: Signal. Blocks that the physical layer sent again.
      - name: fec-bin0
        type: u64
        doc: Signal. Blocks received with no corrected symbols.
      - name: fec-bin1
        type: u64
        doc: Signal. Blocks received with 1 corrected symbol.
      - name: fec-bin2
        type: u64
        doc: Signal. Blocks received with 2 corrected symbols.
      - name: fec-bin3
        type: u64
        doc: Signal. Blocks received with 3 corrected symbols.
      - name: fec-bin4
        type: u64
        doc: Signal. Blocks received with 4 corrected symbols.
      - name: fec-bin5
        type: u64
        doc: Signal. Blocks received with 5 corrected symbols.
      - name: fec-bin6
        type: u64
        doc: Signal. Blocks received with 6 corrected symbols.
      - name: fec-bin7
        type: u64
        doc: Signal. Blocks received with 7 corrected symbols.
      - name: fec-bin8
        type: u64
        doc: Signal. Blocks received with 8 corrected symbols.
      - name: fec-bin9
        type: u64
        doc: Signal. Blocks received with 9 corrected symbols.
      - name: fec-bin10
        type: u64
        doc: Signal. Blocks received with 10 corrected symbols.
      - name: fec-bin11
        type: u64
        doc: Signal. Blocks received with 11 corrected symbols.
      - name: fec-bin12
        type: u64
        doc: Signal. Blocks received with 12 corrected symbols.
      - name: fec-bin13
        type: u64
        doc: Signal. Blocks received with 13 corrected symbols.
      - name: fec-bin14
        type: u64
        doc: Signal. Blocks received with 14 corrected symbols.
      - name: fec-bin15
        type: u64
        doc: Signal. Blocks received with 15 corrected symbols.

operations:
  list:
    - name: device-get
      doc: Get one device by name and node, or dump them all. A dump heeds only remote.
      attribute-set: device
      do:
        request:
          attributes: [name, node, remote]
        reply: &device-reply
          attributes: [name, node, type, state, previous-state, source, pci, uuid, model, age-ms,
                       interval-ms, epoch, module-id, slot, tray, chassis-serial, socket,
                       numa-nodes, net-adapters, fabric]
      dump:
        reply: *device-reply

    - name: port-get
      doc: >-
        Get one port by device, node, kind and index, or dump them all. A dump heeds remote, or
        device and node to list one device's ports.
      attribute-set: port
      do:
        request:
          attributes: [device, node, remote, kind, index]
        reply: &port-reply
          attributes: [device, node, kind, index, state, previous-state, generation,
                       capacity-bytes-per-sec, line-rate-bytes-per-sec, peer-type, peer,
                       peer-port, peer-inferred, tx-bytes-per-sec, rx-bytes-per-sec,
                       traffic-basis, traffic-hidden, counted-ppm, effective-ber, symbol-ber,
                       raw-ber, counters]
      dump:
        reply: *port-reply

    - name: feed
      doc: >-
        Replace all that is known of one device, which is created if need be. The socket must
        have been opened with CAP_NET_ADMIN in the initial user namespace, and owns the device
        until it closes. The message is applied whole or not at all. It needs name, type, state,
        source and interval-ms.
      attribute-set: device
      do:
        request:
          attributes: [name, node, type, state, source, pci, uuid, model, age-ms, interval-ms,
                       epoch, module-id, slot, tray, chassis-serial, socket, numa-nodes,
                       net-adapters, fabric, port]

    - name: feed-end
      doc: >-
        Give up one device, as closing the socket gives up all. Name it by the name and node
        that it was fed with.
      attribute-set: device
      do:
        request:
          attributes: [name, node]

    - name: device-create-ntf
      doc: A device has appeared.
      notify: device-get
      mcgrp: monitor

    - name: device-delete-ntf
      doc: A device has gone, and its ports with it.
      notify: device-get
      mcgrp: monitor

    - name: device-change-ntf
      doc: A device's state has changed.
      notify: device-get
      mcgrp: monitor

    - name: fabric-change-ntf
      doc: A device's fabric state, health, cluster or clique has changed.
      notify: device-get
      mcgrp: monitor

    - name: port-change-ntf
      doc: A link's state has changed. Carries no counters, rates or error ratios.
      notify: port-get
      mcgrp: monitor

mcast-groups:
  list:
    - name: monitor
