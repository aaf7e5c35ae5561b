{% for key, value in top.items() if value %}
{{ key }}: {{ inline(value) }}
{% endfor %}
agents:
{% for agent in agents %}
{% for key, value in agent.items() %}
{% if key == "instructions" %}
    instructions: |
      {{ value | indent(6) }}
{% else %}
  {{ "-" if loop.first else " " }} {{ key }}: {{ value if value is integer else inline(value) }}
{% endif %}
{% endfor %}
{% endfor %}
