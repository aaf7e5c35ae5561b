-- Renames fields of stored records. No event has any of them.

UPDATE tasks SET data = json_remove(
    json_set(
        data,
        '$.needs_turn', data -> '$.due',
        '$.skip_child_wait', data -> '$.eager',
        '$.interruption_reason', data -> '$.setback',
        '$.end_state', data -> '$.verdict',
        '$.pending_form', data -> '$.form',
        '$.ignores_reserve', data -> '$.urgent',
        '$.wait_needs_approval', data -> '$.unconfirmed',
        '$.waits_for_reserve', data -> '$.reserved',
        '$.prerequisite_labels', data -> '$.needs',
        '$.failed_children', data -> '$.failed',
        '$.recent_tool_calls', data -> '$.steps',
        '$.attempt.failed_engines', data -> '$.attempt.tried',
        '$.attempt.had_correction_turn', data -> '$.attempt.corrected'
    ),
    '$.due', '$.eager', '$.setback', '$.verdict', '$.form', '$.urgent',
    '$.unconfirmed', '$.reserved', '$.needs', '$.failed', '$.steps', '$.attempt.tried',
    '$.attempt.corrected'
);

UPDATE nodes SET data = json_remove(
    json_set(
        data,
        '$.idle_status', data -> '$.resting'
    ),
    '$.resting'
);

UPDATE worktrees SET data = json_remove(
    json_set(
        data,
        '$.unverified_seq', data -> '$.unproved',
        '$.conflict_marker_files', data -> '$.marked',
        '$.belongs_to_chat', data -> '$.personal'
    ),
    '$.unproved', '$.marked', '$.personal'
);

UPDATE conversations SET data = json_remove(
    json_set(
        data,
        '$.last_memory_id', data -> '$.remembered'
    ),
    '$.remembered'
);

UPDATE schedules SET data = json_remove(
    json_set(
        data,
        '$.run_budget', data -> '$.allowance'
    ),
    '$.allowance'
);

-- Each proposal is a schedule's JSON inside a string. `|| ''` keeps it a string.
UPDATE settings SET data = (
    SELECT json_group_array(
        json_remove(json_set(value, '$.run_budget', value -> '$.allowance'), '$.allowance') || ''
    )
    FROM json_each(settings.data)
)
WHERE key = 'proposals';

-- This flag was implied by the note's text.
UPDATE schedules SET data = json_set(data, '$.last_run_failed', json('true'))
WHERE data ->> 'note' GLOB 'Its last run did not finish.*';
