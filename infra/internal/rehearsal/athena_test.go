//go:build integration

package rehearsal

import (
	"crypto/rand"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/topk/topk/infra/internal/template"
)

// athena is Athena's API in front of Trino.
type athena struct {
	cloud   *cloud
	engine  *trino
	queries sync.Map // id to *athenaQuery
}

type athenaQuery struct {
	workGroup string
	done      chan struct{}
	rows      [][]string
	err       error
}

func (c *cloud) startAthena(engine *trino) {
	a := &athena{cloud: c, engine: engine}
	c.services["athena"] = service{handler: a, needs: a.needs}
}

func (a *athena) find(call template.Value) *athenaQuery {
	found, _ := a.queries.Load(call.Get("QueryExecutionId").String())
	query, _ := found.(*athenaQuery)
	return query
}

// needs includes what Athena does with its caller's rights.
func (a *athena) needs(r *http.Request, body []byte) []permission {
	call := parse(body)
	if query := a.find(call); query != nil {
		return []permission{{"athena:" + operation(r), arn("athena", "workgroup/"+query.workGroup)}}
	}
	needs := []permission{{"athena:" + operation(r), arn("athena", "workgroup/"+call.Get("WorkGroup").String())}}
	file := func(folder template.Value) string {
		return strings.Replace(folder.String(), "s3://", "arn:aws:s3:::", 1) + "file"
	}
	for _, group := range a.cloud.stack.OfType("AWS::Athena::WorkGroup") {
		if group.Get("Name").String() == call.Get("WorkGroup").String() {
			needs = append(needs, permission{"s3:PutObject", file(group.Get("WorkGroupConfiguration.ResultConfiguration.OutputLocation"))})
		}
	}
	for _, table := range a.cloud.stack.OfType("AWS::Glue::Table") {
		name, folder := table.Get("TableInput.Name").String(), table.Get("TableInput.StorageDescriptor.Location")
		glue, sql := arn("glue", "table/"+call.Get("QueryExecutionContext.Database").String()+"/"+name), call.Get("QueryString").String()
		if strings.Contains(sql, "FROM "+name) {
			needs = append(needs, permission{"glue:GetTable", glue})
		}
		if strings.Contains(sql, "FROM "+name) && folder.Raw != nil {
			needs = append(needs, permission{"s3:GetObject", file(folder)})
		}
		if strings.Contains(sql, "INTO "+name) {
			needs = append(needs, permission{"glue:BatchCreatePartition", glue}, permission{"s3:PutObject", file(folder)})
		}
		if strings.Contains(sql, "REPLACE VIEW "+name) {
			needs = append(needs, permission{"glue:UpdateTable", glue})
		}
	}
	return needs
}

func (a *athena) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := parse(must(io.ReadAll(r.Body)))
	switch query := a.find(call); {
	case operation(r) == "StartQueryExecution" && call.Get("QueryExecutionContext.Database").String() == a.engine.database:
		id, query := rand.Text(), &athenaQuery{workGroup: call.Get("WorkGroup").String(), done: make(chan struct{})}
		a.queries.Store(id, query)
		go func() {
			defer close(query.done)
			query.rows, query.err = a.engine.query(call.Get("QueryString").String())
		}()
		respond(w, http.StatusOK, map[string]string{"QueryExecutionId": id})
	case operation(r) == "GetQueryExecution" && query != nil:
		respond(w, http.StatusOK, map[string]any{"QueryExecution": map[string]any{"Status": query.status()}})
	case operation(r) == "GetQueryResults" && query != nil:
		respond(w, http.StatusOK, query.page(call.Get("NextToken").String()))
	default:
		respond(w, http.StatusBadRequest, map[string]string{"__type": "InvalidRequestException", "message": "the rehearsal cannot play " + call.String()})
	}
}

func (q *athenaQuery) status() map[string]string {
	select {
	case <-q.done:
	default:
		return map[string]string{"State": "RUNNING"}
	}
	if q.err != nil {
		return map[string]string{"State": "FAILED", "StateChangeReason": q.err.Error()}
	}
	return map[string]string{"State": "SUCCEEDED"}
}

// page has at most 1,000 rows, and the first row of all is the header.
func (q *athenaQuery) page(token string) map[string]any {
	all := append([][]string{{"header"}}, q.rows...)
	first, _ := strconv.Atoi(token)
	var rows []any
	for _, row := range all[first:min(first+1000, len(all))] {
		var data []any
		for _, cell := range row {
			data = append(data, map[string]string{"VarCharValue": cell})
		}
		rows = append(rows, map[string]any{"Data": data})
	}
	page := map[string]any{"ResultSet": map[string]any{"Rows": rows}}
	if next := first + len(rows); next < len(all) {
		page["NextToken"] = strconv.Itoa(next)
	}
	return page
}
