{% set small = "margin: 0; font-size: 14px; line-height: 22px; font-weight: 400" -%}
<View className="{{ marker }}">
  <Style>
    .qam-head { position: sticky; top: 0; z-index: 5; background: var(--color-neutral-background, #fff); padding-bottom: 4px; border-bottom: 2px solid #999; }
    .qam-fact, .qam-prompt { display: flex; gap: 0 6px; align-items: baseline; }
    .qam-fact { font-size: 16px; line-height: 22px; font-weight: 600; }
    .qam-claim:has(.lsf-richtext__line:only-child:empty) { display: none; }
    .qam-prompt { flex-wrap: wrap; }
    .qam-prompt .lsf-htx-richtext, .qam-legend .lsf-htx-richtext { font-size: 14px; }
    .qam-row { display: flex; gap: 12px; align-items: center; border-bottom: 1px solid #9995; }
    .qam-row:not(:has(.qam-line)) { display: none; }
    .qam-row .lsf-object { flex: 1 1 0; min-width: 0; }
    .qam-row .lsf-choices { flex: 0 1 auto; max-width: 50%; margin: 0; }
    .qam-row .lsf-hint { display: none; }
    .qam-row .ant-checkbox + span { padding: 0 14px 0 4px; }
    .qam-line { position: relative; padding: 3px 0 3px 50px; font-size: 15px; line-height: 20px; overflow-wrap: anywhere; }
    .qam-line i { position: absolute; left: 0; width: 28px; text-align: right; font-size: 12px; font-style: normal; opacity: 0.7; }
    .qam-line p { margin: 0; }
    .qam-opens p::before { content: "¶"; position: absolute; left: 35px; opacity: 0.7; }
    .qam-heading p { font-weight: 700; }
    .qam-context p { opacity: 0.65; }
    .qam-is-claim p { font-weight: 600; }
    .qam-row:has(.qam-is-claim) { box-shadow: inset 4px 0 #0072b2; }
    .qam-ruling .qam-row:has(input) { background: #e69f0030; }
    .qam-marking .qam-row:has(input):hover { background: #9992; }
    .qam-row.qam-row:has(input:checked) { background: #56b4e930 !important; }
    .qam-answers, .qam-settled, .qam-note { font-size: 14px; white-space: pre-wrap; }
    .qam-answers { font-weight: 600; }
    .qam-answers::before { content: "The annotators chose: "; font-weight: 400; }
    .qam-settled::before { content: "Settled as "; }
    .qam-note::before { content: "Their note: "; font-style: normal; }
    .qam-note { font-style: italic; }
    .qam-foot { display: flex; gap: 24px; margin-top: 8px; }
    .qam-answering { flex: 1 1 0; }
    .qam-legend { flex: 1 1 0; }
    {{ styles | safe }}
  </Style>
  <View className="qam-head">
    <View className="qam-fact"><Header size="5" style="{{ small }}; flex: 0 0 44px" value="Topic"/><Text name="topic" value="$topic"/></View>
    <View className="qam-fact qam-claim"><Header size="5" style="{{ small }}; flex: 0 0 44px" value="Claim"/><Text name="claim" value="$claim"/></View>
    <View className="qam-prompt">
      <Text name="prompt" value="$prompt"/>
      <Header size="5" style="{{ small }}" value="{{ 'Rule on each shaded row. One that you leave blank comes back later.' if adjudicating else 'Leave the others blank, and submit even if there is none.' }}"/>
    </View>
  </View>
  <View className="{{ 'qam-ruling' if adjudicating else 'qam-marking' }}">
    {%- for control in controls %}
    <View className="qam-row">
      <HyperText name="{{ control }}_text" value="$rows[{{ loop.index0 }}].html" inline="true" selectionEnabled="false"/>
      <Choices name="{{ control }}" toName="{{ control }}_text" value="$rows[{{ loop.index0 }}].options" choice="single" showInline="true"/>
    </View>
    {%- endfor %}
  </View>
  <View className="qam-foot">
    <View className="qam-answering">
      <TextArea name="note" toName="topic" rows="2" maxSubmissions="1" editable="true" showSubmitButton="true" placeholder="A note. For one sentence, start with its number, as in 7: cut off?"/>
      <View className="qam-hint">
        <Header size="5" style="margin: 0; font-size: 13px; line-height: 1.4; font-weight: 400; color: inherit" value="Keep a note with Shift+Enter or Add, before you Skip or Update."/>
      </View>
    </View>
    <View className="qam-legend"><Text name="legend" value="$legend"/></View>
  </View>
</View>
