/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit: "make uapi" generates this file from uapi/nvlfabric.yaml. */

#ifndef NVLFABRIC_NAMES_H
#define NVLFABRIC_NAMES_H

/* The word for each value of an enum, as an initialiser list. */
#define NVLFABRIC_DEVICE_TYPE_NAMES \
	"unknown", "gpu", "cpu", "switch"
#define NVLFABRIC_DEVICE_STATE_NAMES \
	"unknown", "ok", "stale", "lost", "mig", "released"
#define NVLFABRIC_SOURCE_NAMES \
	"unknown", "pci", "pmu", "nvml", "simulated", "redfish", "nmx", "prometheus"
#define NVLFABRIC_PORT_KIND_NAMES \
	"nvlink", "c2c"
#define NVLFABRIC_PORT_STATE_NAMES \
	"unknown", "up", "sleep", "training", "down", "unused", "disabled"
#define NVLFABRIC_TRAFFIC_BASIS_NAMES \
	"unknown", "payload", "wire"
#define NVLFABRIC_FABRIC_STATE_NAMES \
	"unknown", "unsupported", "not-started", "in-progress", "completed", "failed"
#define NVLFABRIC_FABRIC_HEALTH_NAMES \
	"unknown", "healthy", "limited", "unhealthy"

/* X(attribute, name, TRAFFIC | ERROR | SIGNAL, description) for each counter. */
#define NVLFABRIC_COUNTERS(X) \
	X(NVLFABRIC_A_COUNTER_TX_BYTES, tx_bytes, TRAFFIC, \
	  "Bytes sent.") \
	X(NVLFABRIC_A_COUNTER_RX_BYTES, rx_bytes, TRAFFIC, \
	  "Bytes received.") \
	X(NVLFABRIC_A_COUNTER_TX_PACKETS, tx_packets, TRAFFIC, \
	  "Packets sent.") \
	X(NVLFABRIC_A_COUNTER_RX_PACKETS, rx_packets, TRAFFIC, \
	  "Packets received.") \
	X(NVLFABRIC_A_COUNTER_CPU_TX_BYTES, cpu_tx_bytes, TRAFFIC, \
	  "Bytes that the CPU stored to GPU memory.") \
	X(NVLFABRIC_A_COUNTER_CPU_RX_BYTES, cpu_rx_bytes, TRAFFIC, \
	  "Bytes that the CPU loaded from GPU memory.") \
	X(NVLFABRIC_A_COUNTER_LINK_RECOVERIES, link_recoveries, ERROR, \
	  "Times that the link retrained and stayed up.") \
	X(NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES, link_recovery_failures, ERROR, \
	  "Times that retraining failed and the link went down.") \
	X(NVLFABRIC_A_COUNTER_LINK_DOWNS, link_downs, ERROR, \
	  "Times that the link went down.") \
	X(NVLFABRIC_A_COUNTER_REPLAY_ERRORS, replay_errors, ERROR, \
	  "Transmissions that had to be repeated.") \
	X(NVLFABRIC_A_COUNTER_REPLAY_B2B_ERRORS, replay_b2b_errors, ERROR, \
	  "Replays that directly followed another replay.") \
	X(NVLFABRIC_A_COUNTER_CRC_ERRORS, crc_errors, ERROR, \
	  "Flow-control units received with a bad checksum.") \
	X(NVLFABRIC_A_COUNTER_CRC_DATA_ERRORS, crc_data_errors, ERROR, \
	  "Data packets received with a bad checksum.") \
	X(NVLFABRIC_A_COUNTER_ECC_ERRORS, ecc_errors, ERROR, \
	  "ECC errors in received data.") \
	X(NVLFABRIC_A_COUNTER_SYMBOL_ERRORS, symbol_errors, ERROR, \
	  "Bad symbols left after correction and retransmission.") \
	X(NVLFABRIC_A_COUNTER_EFFECTIVE_ERRORS, effective_errors, ERROR, \
	  "Errors left after forward error correction.") \
	X(NVLFABRIC_A_COUNTER_RX_ERRORS, rx_errors, ERROR, \
	  "Packets received with an error.") \
	X(NVLFABRIC_A_COUNTER_RX_REMOTE_ERRORS, rx_remote_errors, ERROR, \
	  "Packets received that an earlier hop had marked as bad.") \
	X(NVLFABRIC_A_COUNTER_RX_GENERAL_ERRORS, rx_general_errors, ERROR, \
	  "Packets received with a header that did not match.") \
	X(NVLFABRIC_A_COUNTER_MALFORMED_PACKETS, malformed_packets, ERROR, \
	  "Malformed packets received.") \
	X(NVLFABRIC_A_COUNTER_BUFFER_OVERRUNS, buffer_overruns, ERROR, \
	  "Packets dropped because the receive buffer was full.") \
	X(NVLFABRIC_A_COUNTER_LINK_INTEGRITY_ERRORS, link_integrity_errors, ERROR, \
	  "Times that local physical errors passed their threshold.") \
	X(NVLFABRIC_A_COUNTER_TX_DISCARDS, tx_discards, ERROR, \
	  "Packets dropped before they were sent.") \
	X(NVLFABRIC_A_COUNTER_RAW_ERRORS_LANE0, raw_errors_lane0, SIGNAL, \
	  "Bit errors on lane 0 before correction.") \
	X(NVLFABRIC_A_COUNTER_RAW_ERRORS_LANE1, raw_errors_lane1, SIGNAL, \
	  "Bit errors on lane 1 before correction.") \
	X(NVLFABRIC_A_COUNTER_PLR_RETRY_BLOCKS, plr_retry_blocks, SIGNAL, \
	  "Blocks that the physical layer sent again.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN0, fec_bin0, SIGNAL, \
	  "Blocks received with no corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN1, fec_bin1, SIGNAL, \
	  "Blocks received with 1 corrected symbol.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN2, fec_bin2, SIGNAL, \
	  "Blocks received with 2 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN3, fec_bin3, SIGNAL, \
	  "Blocks received with 3 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN4, fec_bin4, SIGNAL, \
	  "Blocks received with 4 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN5, fec_bin5, SIGNAL, \
	  "Blocks received with 5 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN6, fec_bin6, SIGNAL, \
	  "Blocks received with 6 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN7, fec_bin7, SIGNAL, \
	  "Blocks received with 7 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN8, fec_bin8, SIGNAL, \
	  "Blocks received with 8 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN9, fec_bin9, SIGNAL, \
	  "Blocks received with 9 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN10, fec_bin10, SIGNAL, \
	  "Blocks received with 10 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN11, fec_bin11, SIGNAL, \
	  "Blocks received with 11 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN12, fec_bin12, SIGNAL, \
	  "Blocks received with 12 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN13, fec_bin13, SIGNAL, \
	  "Blocks received with 13 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN14, fec_bin14, SIGNAL, \
	  "Blocks received with 14 corrected symbols.") \
	X(NVLFABRIC_A_COUNTER_FEC_BIN15, fec_bin15, SIGNAL, \
	  "Blocks received with 15 corrected symbols.")

#endif /* NVLFABRIC_NAMES_H */
