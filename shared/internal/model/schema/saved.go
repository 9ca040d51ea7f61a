package schema

import (
	"github.com/topk/topk/shared/internal/model/dimension"
	"github.com/topk/topk/shared/settings"
)

// SavedQuery is a query for analysts to open and change. Its first line holds all that they need to change.
type SavedQuery struct{ Name, Description, SQL string }

// SavedQueries cover the common analyses. Each is preset to one of the boards.
func SavedQueries(boards settings.Boards) []SavedQuery {
	const lastSevenDays = `current_date - INTERVAL '7' DAY, current_date`
	board := mainBoard(boards)
	actorsBoard, name := actorsDimension(boards)
	lastWeek := `WITH ask (board, since, until) AS (VALUES (` + quote(board) + `, ` + lastSevenDays + `))` + "\n"
	asked := `WHERE e.board = ask.board AND event_time >= ask.since AND event_time < ask.until
  AND ` + HourColumn + ` >= ` + hourOf(`CAST(ask.since AS TIMESTAMP)`)
	inRange := `FROM ` + EventsView + ` e, ask` + "\n" + asked
	return []SavedQuery{
		{"top-items", "The exact top 100 of a range of event time", lastWeek + `SELECT item_id, sum(weight - returned) AS total
` + inRange + ` AND item_id IS NOT NULL
GROUP BY item_id
HAVING sum(weight - returned) > 0
ORDER BY total DESC, item_id
LIMIT 100`},
		{"top-items-per-group", "The exact top 10 of each group", lastWeek + `SELECT * FROM (
SELECT group_name, row_number() OVER (PARTITION BY group_name ORDER BY sum(weight - returned) DESC, item_id) AS place,
  item_id, sum(weight - returned) AS total
` + inRange + ` AND group_name IS NOT NULL AND item_id IS NOT NULL
GROUP BY group_name, item_id
HAVING sum(weight - returned) > 0)
WHERE place <= 10
ORDER BY group_name, place`},
		{"top-actors-per-dimension", "On a board that counts actors, the 10 items with the most distinct actors for each value of a dimension",
			`WITH ask (board, dimension, since, until) AS (VALUES (` + quote(actorsBoard) + `, ` + quote(name) + `, ` + lastSevenDays + `))
SELECT * FROM (
SELECT dimension_value, row_number() OVER (PARTITION BY dimension_value ORDER BY count(DISTINCT actor) DESC, item_id) AS place,
  item_id, count(DISTINCT actor) AS actors
FROM ` + EventsView + ` e CROSS JOIN ask
CROSS JOIN UNNEST(element_at(e.dimensions, ask.dimension)) AS u (dimension_value)
` + asked + ` AND actor IS NOT NULL AND item_id IS NOT NULL AND weight > 0
GROUP BY dimension_value, item_id)
WHERE place <= 10
ORDER BY dimension_value, place`},
		{"by-producer", "Events, weight and distinct items sent by each key", lastWeek + `SELECT producer, count(*) AS events, sum(weight - returned) AS total, count(DISTINCT item_id) AS items
` + inRange + `
GROUP BY producer
ORDER BY total DESC, producer`},
		{"week-on-week", "The 100 largest gains of the seven days before a date over the seven before those, from the daily totals",
			`WITH ask (board, until) AS (VALUES (` + quote(board) + `, current_date))
SELECT item_id, this_week, last_week, this_week - last_week AS gain FROM (
SELECT item_id,
  sum(IF(day >= ask.until - INTERVAL '7' DAY, total - returned, 0)) AS this_week,
  sum(IF(day < ask.until - INTERVAL '7' DAY, total - returned, 0)) AS last_week
FROM ` + DailyView + ` d, ask
WHERE d.board = ask.board AND day >= ask.until - INTERVAL '14' DAY AND day < ask.until AND item_id IS NOT NULL
GROUP BY item_id)
ORDER BY gain DESC, item_id
LIMIT 100`},
	}
}

func mainBoard(boards settings.Boards) string {
	if _, declared := boards[settings.DefaultBoard]; declared || len(boards) == 0 {
		return settings.DefaultBoard
	}
	return boards.Names()[0]
}

// actorsDimension is the first dimension of a board that counts actors, or an example if there is none.
func actorsDimension(boards settings.Boards) (board, name string) {
	for _, board := range boards.Names() {
		names := dimension.Named(dimension.ParseAll(boards[board].Dimensions))
		if boards[board].Count == settings.CountActors && len(names) > 0 {
			return board, names[0]
		}
	}
	return mainBoard(boards), "section"
}
