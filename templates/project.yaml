name: {{ name }}
{% if slug %}
slug: {{ slug }}
{% endif %}
agents:
  - id: {{ boss.id }}
    role: {{ boss.role }}
    model: {{ engine }}
    system_prompt_file: {{ boss.prompt_file }}
