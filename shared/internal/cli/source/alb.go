package source

import (
	"cmp"
	"slices"
	"strings"
)

// albFields are those of an Application Load Balancer's log, in order. AWS adds new ones at the end.
var albFields = strings.Fields(`type time elb client target request_processing_time target_processing_time response_processing_time
	elb_status_code target_status_code received_bytes sent_bytes request user_agent ssl_cipher ssl_protocol target_group_arn trace_id
	domain_name chosen_cert_arn matched_rule_priority request_creation_time actions_executed redirect_url error_reason
	target_port_list target_status_code_list classification classification_reason conn_trace_id`)

// The positions in albFields of those that become requestColumns. Every line has the fields up to albAgent.
const (
	albTime    = 1
	albClient  = 3
	albStatus  = 8
	albBytes   = 11
	albRequest = 12
	albAgent   = 13
)

// albColumns are the requestColumns, the request's host and the other albFields.
var albColumns = appendOtherALBFields(append(slices.Clone(requestColumns), "host"), albFields)

func appendOtherALBFields(cells, fields []string) []string {
	for i, field := range fields {
		switch i {
		case albTime, albClient, albStatus, albBytes, albRequest, albAgent:
		default:
			cells = append(cells, field)
		}
	}
	return cells
}

// parseALB appends the albColumns of a line.
func parseALB(cells []string, line string) ([]string, bool) {
	fields := make([]string, 0, 32)
	for len(fields) < len(albFields) {
		field, rest, ok := cutField(line)
		if !ok && (len(fields) <= albAgent || !isBlank(line)) {
			return nil, false
		}
		fields = append(fields, cmp.Or(field, absent))
		line = rest
	}
	q := request{ip: withoutPort(fields[albClient]), time: fields[albTime], status: fields[albStatus], bytes: fields[albBytes], agent: unescape(fields[albAgent])}
	q.method, q.uri = splitRequestLine(fields[albRequest])
	host := absent
	if _, address, isURL := strings.Cut(q.uri, "://"); isURL {
		q.uri = absent
		if path := strings.IndexByte(address, '/'); path >= 0 {
			address, q.uri = address[:path], address[path:]
		}
		host = withoutPort(address)
	}
	cells, ok := q.appendTo(cells)
	return appendOtherALBFields(append(cells, host), fields), ok
}

// withoutPort takes an address that always has one. The load balancer may write IPv6 with no brackets.
func withoutPort(address string) string {
	if colon := strings.LastIndexByte(address, ':'); colon >= 0 {
		address = address[:colon]
	}
	return strings.Trim(address, "[]")
}
