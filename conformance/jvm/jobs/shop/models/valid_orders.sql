select id from {{ source('sales', 'orders') }} where id > 0
