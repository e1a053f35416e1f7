select sum(id) / {{ var('divisor', 1) }} as id from {{ ref('valid_orders') }}
